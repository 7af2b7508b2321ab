# Script behind pkgward_embed: writes text files into a C++ source as raw string literals.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} content)
  file(RELATIVE_PATH name ${BASE} ${path})
  string(APPEND entries "      {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"analyzer/support/embedded_file.h\"

namespace pkgward {
std::span<const EmbeddedFile> ${FUNCTION}() {
  static constexpr EmbeddedFile kFiles[] = {
${entries}  };
  return kFiles;
}
}
")
