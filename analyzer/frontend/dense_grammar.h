#pragma once

// A grammar keeps most parse states as lists that the parser must search. This spells them all out as rows of one
// table. It reads tree-sitter's own structures, so it is compiled with the pinned runtime.

#ifdef __cplusplus
extern "C" {
#endif

struct TSLanguage;

// A copy that parses alike, to be released with free(). Null if there is no memory for it.
struct TSLanguage* dense_grammar(const struct TSLanguage* grammar);

#ifdef __cplusplus
}
#endif
