# Each folder depends only on those above it.
add_subdirectory(support)
add_subdirectory(archive)
add_subdirectory(ecosystem)
add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(verdict)
add_subdirectory(report)
add_subdirectory(pipeline)
