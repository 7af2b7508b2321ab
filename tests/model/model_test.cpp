#include <gmock/gmock.h>

#include "analyzer/model/api_models.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/host.h"
#include "analyzer/model/vocabulary.h"
#include "analyzer/support/error.h"

namespace pkgward {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Holes, AreSpelledAsTheyAreRead) {
  const std::string text = hole::read("{x}/{home}/{?}");
  EXPECT_EQ(hole::find(text), 4U);
  EXPECT_EQ(hole::spell(text), "{x}/{home}/{?}");
  EXPECT_FALSE(hole::is_in("\xEF\xB7\xB2"));  // a letter that starts with the same bytes
}

TEST(Hosts, AreTakenFromAddresses) {
  EXPECT_EQ(host_of("https://Api.Example.com:8443/a?b"), "api.example.com");
  EXPECT_EQ(host_of("203.0.113.7:53"), "203.0.113.7");
  EXPECT_EQ(host_of("http://[2001:db8::1]:80/"), "[2001:db8::1]");
  EXPECT_EQ(host_of("me@mail.example"), "mail.example");
}

TEST(Hosts, AreNotTakenFromOtherPartsOfAnAddress) {
  for (const std::string_view address : {"https://decoy.example@real.example/", "https://real.example/@decoy.example",
                                         "https://real.example\\@decoy.example", "https://real.example#@decoy.example",
                                         "real.example/?to=https://decoy.example"}) {
    EXPECT_EQ(host_of(address), "real.example") << address;
  }
}

TEST(Patterns, MatchAnyAlternativeInAnyCase) {
  const Pattern pattern({"^curl$", "^{home}/a"});
  EXPECT_TRUE(pattern.matches("CURL"));
  EXPECT_TRUE(pattern.matches(hole::read("{home}/a")));
  EXPECT_FALSE(pattern.matches("{home}/a"));
  EXPECT_FALSE(pattern.matches("curly"));
}

TEST(Vocabularies, MergeTheSourcesOfANameUpToTheLast) {
  const std::array files = {EmbeddedFile{"models/sources.toml", R"(source = [
                              { on = "env", match = "TOKEN", labels = "secret" },
                              { on = "env", match = "^CI", labels = "probe.ci", last = true },
                              { on = "env", match = ".", labels = "variable" }])"},
                            EmbeddedFile{"models/labels.toml", R"([labels]
                              secret = { what = "a secret" }
                              variable = { what = "a variable" }
                              "probe.ci" = { what = "the build service" })"}};
  const Vocabulary vocabulary(files, true);
  const Label* secret = vocabulary.label("secret");
  const Label* probe = vocabulary.label("probe.ci");
  EXPECT_THAT(vocabulary.source(Channel::kEnv, "A_TOKEN").labels, ElementsAre(secret, vocabulary.label("variable")));
  EXPECT_THAT(vocabulary.source(Channel::kEnv, "CI_TOKEN").labels, ElementsAre(secret, probe));
  EXPECT_THAT(vocabulary.source(Channel::kPath, "A_TOKEN").labels, IsEmpty());
  EXPECT_TRUE(probe->controls);
  EXPECT_FALSE(secret->controls);
  EXPECT_TRUE(vocabulary.has_label_below("probe"));
  EXPECT_FALSE(vocabulary.has_label_below("pro"));
}

TEST(Vocabularies, RefuseAFaultWithItsFileAndLine) {
  for (const std::string_view text :
       {"\nsource = [{ on = 'env', match = 'A', labels = 'absent' }]", "\nsource = [{ on = 'radio', match = 'A' }]",
        "[labels]\na = { what = 'a', issuer = 'absent' }", "[effects]\na = { note = 'acts' }", "[patterns]\na = '('"}) {
    const std::array files = {EmbeddedFile{"models/a.toml", text}};
    EXPECT_THAT([&] { Vocabulary(files, true); }, testing::ThrowsMessage<Error>(HasSubstr("models/a.toml:2"))) << text;
  }
}

TEST(ModelsOfApis, RefuseBracesThatExpandWithoutEnd) {
  std::string text = "[api]\n'a";
  for (int i = 0; i < 40; ++i) text += "{b,c}";
  text += "' = 'fetch'";
  const std::array files = {EmbeddedFile{"models/javascript/a.toml", text}};
  const Vocabulary vocabulary({}, true);
  EXPECT_THAT([&] { ApiModels(Family::kJavaScript, files, vocabulary); },
              testing::ThrowsMessage<Error>(HasSubstr("a.toml:2")));
}

}  // namespace
}  // namespace pkgward
