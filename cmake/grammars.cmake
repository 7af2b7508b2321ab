# tree-sitter and its grammars, from the C sources in their makers' npm packages.
set(PKGWARD_GRAMMARS "$ENV{PKGWARD_GRAMMARS}" CACHE PATH
    "A node_modules folder installed earlier from third_party/grammars; empty to fetch it now")

set(grammars ${PKGWARD_GRAMMARS})
if(NOT grammars)
  set(pins ${PROJECT_SOURCE_DIR}/third_party/grammars)
  set(folder ${PROJECT_BINARY_DIR}/grammars)
  set(grammars ${folder}/node_modules)
  file(SHA256 ${pins}/package-lock.json pinned)
  if(NOT EXISTS ${folder}/${pinned})
    find_program(NPM npm REQUIRED)
    file(COPY ${pins}/package.json ${pins}/package-lock.json DESTINATION ${folder})
    execute_process(COMMAND ${NPM} ci --ignore-scripts --legacy-peer-deps --no-audit --no-fund
                    WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
    file(TOUCH ${folder}/${pinned})
  endif()
endif()

set(runtime ${grammars}/tree-sitter/vendor/tree-sitter/lib)
add_library(tree_sitter STATIC ${runtime}/src/lib.c)
target_include_directories(tree_sitter SYSTEM PUBLIC ${runtime}/include ${runtime}/src)
target_compile_definitions(tree_sitter PRIVATE _DEFAULT_SOURCE NDEBUG TREE_SITTER_REUSE_ALLOCATOR)
foreach(grammar javascript python bash typescript/typescript typescript/tsx)
  set(folder ${grammars}/tree-sitter-${grammar}/src)
  target_sources(tree_sitter PRIVATE ${folder}/parser.c ${folder}/scanner.c)
  set_source_files_properties(${folder}/parser.c ${folder}/scanner.c PROPERTIES INCLUDE_DIRECTORIES ${folder})
endforeach()
# Every scan spends much time in the lexers, so they are optimised in every build type.
target_compile_options(tree_sitter PRIVATE -O2 -w)
set_source_files_properties(${runtime}/src/lib.c PROPERTIES COMPILE_OPTIONS -O3)
set_target_properties(tree_sitter PROPERTIES UNITY_BUILD OFF)
