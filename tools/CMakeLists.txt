# Each folder depends only on analyzer/ and on those above it.
add_subdirectory(scan)
add_subdirectory(eval)
add_subdirectory(sandbox)
add_subdirectory(library)
add_subdirectory(manual)
add_subdirectory(cli)
add_subdirectory(packaging)
