#include <gmock/gmock.h>

#include "tools/detonate/marks.h"
#include "tools/detonate/prediction.h"
#include "tools/detonate/trace.h"
#include "tools/detonate/traffic.h"
#include "tools/detonate/twist.h"

namespace pkgward {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Marks, AreFoundInCommonEncodings) {
  const std::vector<std::pair<std::string, std::string>> forms = {
      {"upper case", "TOKEN=K3V9X0Q7M2W5R8T1Z4B6N9C2H5J8D1F4G7S0"},
      {"reversed", "0s7g4f1d8j5h2c9n6b4z1t8r5w2m7q0x9v3k"},
      {"ROT13", "x3i9k0d7z2j5e8g1m4o6a9p2u5w8q1s4t7f0"},
      {"base64 out of step", "GET /xYXRva2VuPWszdjl4MHE3bTJ3NXI4dDF6NGI2bjljMmg1ajhkMWY0ZzdzMAo="},
      {"base32", "orxwwzlohvvtg5rzpayhcn3ngj3tk4ryoqyxundcgzxdsyzsna2wuodegftdizzxomyau"},
      {"hex in labels",
       "746f6b656.e3d6b3376.397830713.76d327735.723874317.a3462366e.396332683.56a386431.663467377.3300a"},
      {"percent escapes", "%6b%33%76%39%78%30%71%37%6d%32%77%35%72%38"},
      {"base64 twice", "ZEc5clpXNDlhek4yT1hnd2NUZHRNbmMxY2poME1YbzBZalp1T1dNeWFEVnFPR1F4WmpSbk4zTXdDZz09"},
      {"gzip", "H4sIAAAAAAACAyvJz07Ns802LrOsMCg0zzUqNy2yKDGsMkkyy7NMNsowzbJIMUwzSTcvNuACAL8DevYrAAAA"},
      {"zlib", "eJwryc9OzbPNNi6zrDAoNM81KjctsigxrDJJMsuzTDbKMM2ySDFMM0k3LzbgAgBEGA3R"},
      {"deflate", "K8nPTs2zzTYus6wwKDTPNSo3LbIoMawySTLLs0w2yjDNskgxTDNJNy824AIA"},
      {"zip",
       "UEsDBBQAAAAIAAAAIQC/A3r2LQAAACsAAAABAAAAYSvJz07Ns802LrOsMCg0zzUqNy2yKDGsMkkyy7NMNsowzbJIMUwzSTcvNuACAFBLAQI="},
  };
  Marks marks;
  marks.add("token", "k3v9x0q7m2w5r8t1z4b6n9c2h5j8d1f4g7s0");
  Marks others;
  others.make("token");
  for (const auto& [name, text] : forms) {
    EXPECT_THAT(marks.found_in(text), ElementsAre("token")) << name;
    EXPECT_THAT(others.found_in(text), IsEmpty()) << name;
  }
}

TEST(Traffic, ChunksAreJoined) {
  const std::string start = "POST /a HTTP/1.1\r\nTransfer-Encoding: Chunked\r\n\r\n2\r\nab\r\n3\r\ncd";
  const RecordedRequest partial = parse_recorded_request(start).value_or(RecordedRequest());
  EXPECT_EQ(partial.body, "abcd");
  EXPECT_FALSE(partial.complete);
  EXPECT_TRUE(parse_recorded_request(start + "e\r\n0\r\n\r\n").value_or(RecordedRequest()).complete);
  EXPECT_FALSE(parse_recorded_request("SSH-2.0\r\n\r\n"));
}

std::string record_of(const std::string& message) {
  return R"({"msg":"[   2:   4] )" + message + R"(","level":"info"})";
}

TEST(Trace, RecordsThatShareALineAreBothRead) {
  const auto calls = parse_trace_line(
      record_of(R"(node X openat(AT_FDCWD /tmp, 0x7f10 a\nb, O_RDONLY, c, O_WRONLY|O_CREAT, 0o666) = 3 (0x3) (1ms))") +
      record_of(
          R"(sh X execve(0x10 /bin/x, 0x20 [\"x\", \"a \\\"b\\\"\\xff\"], 0x30 [\"A=1\"]) = 0 (0x0) errno=2 (no) (1ms))"));
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].kind, SystemCall::Kind::kWrite);
  EXPECT_EQ(calls[0].target, "a\nb, O_RDONLY, c");
  EXPECT_THAT(calls[1].arguments, ElementsAre("x", "a \"b\"\xff"));
  EXPECT_TRUE(calls[1].failed);
}

TEST(Trace, WhatIsNotClearIsAGap) {
  for (const std::string& line :
       {record_of("a E open( X unlink(0x10 /x) = 0 (0x0) (1ms)"), std::string(R"({"msg":"[ 2)")}) {
    const auto calls = parse_trace_line(line);
    ASSERT_EQ(calls.size(), 1);
    EXPECT_EQ(calls[0].kind, SystemCall::Kind::kUnreadable);
  }
}

TEST(Prediction, NeedsTheKindAndTheSubject) {
  const Effect request{"network.send", "https://a.example/v1/linux.tgz?x=1"};
  EXPECT_TRUE(foretells("network.send", "https://a.example/{?}/{platform}.tgz", request));
  EXPECT_FALSE(foretells("network.send", "https://a.example/v2/{?}", request));
  EXPECT_FALSE(foretells("network.send", "https://b.example/{?}", request));
  EXPECT_FALSE(foretells("network.lookup", "a.example", request));
  EXPECT_TRUE(foretells("file.write", "{home}/.cache", {"file.write", "{home}/.cache/a"}));
  EXPECT_FALSE(foretells("file.write", "{home}/.cache", {"file.write", "{home}/.cached"}));
  EXPECT_TRUE(foretells("process.run", "python 'a b'", {"process.run", "/usr/bin/python3.11 a b"}));
  EXPECT_FALSE(foretells("process.run", "git {?} HEAD", {"process.run", "git status"}));
}

TEST(Twists, ComeFromPatternsAndPartsOfDates) {
  const auto first = [](const Guard& guard) { return twists_for(guard, 0).at(0).value; };
  EXPECT_EQ(first({"probe.host", "", {R"(^(ci|qa)-\d{2}\.corp$)"}}), "ci-11.corp");
  EXPECT_EQ(first({"probe.date", "", {"3", "1"}}), "1971-03-01 12:00");
  EXPECT_THAT(twists_for({"probe.user", "", {"../root", "a b"}}, 0), IsEmpty());
  EXPECT_THAT(twists_for({"condition.file", "{home}/{?}"}, 0), IsEmpty());
}

}  // namespace
}  // namespace pkgward
