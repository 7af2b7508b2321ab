# Script that defines what analyzer/pipeline/build_identity.h declares.
function(digest_of result)
  list(TRANSFORM ARGN PREPEND ${ROOT}/)
  file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ARGN})
  set(listing "")
  foreach(path IN LISTS paths)
    file(SHA256 ${ROOT}/${path} digest)
    string(APPEND listing "${digest} ${path}\n")
  endforeach()
  string(SHA256 digest "${listing}")
  set(${result} ${digest} PARENT_SCOPE)
endfunction()

digest_of(rules rules/*.toml)
digest_of(engine analyzer/* third_party/grammars/package-lock.json)
file(WRITE ${OUTPUT} "#include \"analyzer/pipeline/build_identity.h\"

const pkgward::BuildIdentity pkgward::kBuildIdentity = {\"${VERSION}\", \"${engine}\", \"${rules}\"};
")
