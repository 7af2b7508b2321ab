// These tests judge addresses and parse bytes. None opens a socket.

#include <gmock/gmock.h>

#include "analyzer/support/error.h"
#include "tools/sandbox/allow_list.h"
#include "tools/sandbox/wire.h"

namespace pkgward {
namespace {

Reach reach_of(const std::string& address) { return numeric_address(address).value().reach(); }

TEST(Address, LocalRangesInEverySpelling) {
  for (const char* address : {"127.0.0.1",
                              "127.1",
                              "0x7f000001",
                              "2130706433",
                              "0.0.0.0",
                              "10.1.2.3",
                              "172.16.0.1",
                              "172.31.255.255",
                              "192.168.1.1",
                              "100.64.0.1",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::1",
                              "::",
                              "::ffff:127.0.0.1",
                              "::127.0.0.1",
                              "64:ff9b::10.0.0.1",
                              "2002:7f00:1::",
                              "fc00::1",
                              "ff02::1"}) {
    EXPECT_EQ(reach_of(address), Reach::kLocal) << address;
  }
}

TEST(Address, LinkLocalRanges) {
  for (const char* address :
       {"169.254.0.1", "169.254.255.255", "::ffff:169.254.7.7", "64:ff9b::169.254.7.7", "fe80::1", "febf::1"}) {
    EXPECT_EQ(reach_of(address), Reach::kLinkLocal) << address;
  }
}

TEST(Address, NeighboursOfLocalRangesArePublic) {
  for (const char* address :
       {"203.0.113.5", "172.15.255.255", "172.32.0.0", "169.255.0.0", "2001:db8::1", "64:ff9b::203.0.113.5"}) {
    EXPECT_EQ(reach_of(address), Reach::kPublic) << address;
  }
}

TEST(AllowList, AGrantCoversOneNameAndItsPorts) {
  AllowList list;
  list.grant("Files.Example.", false);
  list.grant("*.cdn.example:8443", false);
  EXPECT_TRUE(list.allows({"files.example", 443}));
  EXPECT_TRUE(list.allows({"eu.cdn.example", 8443}));
  EXPECT_FALSE(list.allows({"files.example", 22}));
  EXPECT_FALSE(list.allows({"a.files.example", 443}));
  EXPECT_FALSE(list.allows({"files.example.test", 443}));
  EXPECT_FALSE(list.allows({"cdn.example", 8443}));
  EXPECT_FALSE(list.allows({"notcdn.example", 8443}));
  EXPECT_THAT(list.ports(), testing::ElementsAre(80, 443, 8443));
}

TEST(AllowList, LocalAddressesNeedALocalGrant) {
  AllowList list;
  list.grant("files.example", false);
  list.grant("mirror.example", true);
  list.grant("169.254.7.7", true);
  EXPECT_FALSE(list.allows({"files.example", 443}, Reach::kLocal));
  EXPECT_FALSE(list.allows({"files.example", 443}, Reach::kLinkLocal));
  EXPECT_TRUE(list.allows({"mirror.example", 443}, Reach::kLocal));
  EXPECT_FALSE(list.allows({"mirror.example", 443}, Reach::kLinkLocal));
  EXPECT_TRUE(list.allows({"169.254.7.7", 80}, Reach::kLinkLocal));
}

TEST(AllowList, RefusesWhatIsNoHost) {
  for (const char* text : {"", "*", "*.", "https://a.example", "a.example/x", "a.example:0", "a.example:70000", "a b",
                           "u@a.example", "--flag", "[a.example]", "a\x1b.example"}) {
    EXPECT_THROW(AllowList().grant(text, false), Error) << text;
  }
  EXPECT_EQ(parse_endpoint("[::1]:8080").value().text(), "[::1]:8080");
}

TEST(Wire, APlainRequestIsPinnedToItsHost) {
  const auto request = parse_proxy_request(
      "GET http://a.example:81?q HTTP/1.1\r\nHOST: b.example\r\nProxy-Authorization: x\r\nAccept: */*\r\n");
  ASSERT_TRUE(request);
  EXPECT_EQ(request->endpoint, (Endpoint{"a.example", 81}));
  EXPECT_EQ(request->forwarded, "GET /?q HTTP/1.1\r\nHost: a.example:81\r\nConnection: close\r\nAccept: */*\r\n\r\n");
}

TEST(Wire, MalformedRequestsAreRefused) {
  for (const char* head :
       {"", "GET / HTTP/1.1\r\n", "CONNECT a.example HTTP/1.1\r\n", "GET http://a.example@b.example/ HTTP/1.1\r\n"}) {
    EXPECT_FALSE(parse_proxy_request(head)) << head;
  }
}

TEST(Wire, NameQueries) {
  const std::string packet("ID\1\0\0\1\0\0\0\0\0\0\1A\7example\0\0\1\0\1", 27);
  const auto query = parse_name_query(packet);
  ASSERT_TRUE(query);
  EXPECT_EQ(query->name, "a.example");
  EXPECT_THAT(query->answer(0x7f010002), testing::EndsWith(std::string("\0\4\x7f\1\0\2", 6)));
  EXPECT_EQ(query->answer(std::nullopt)[3] & 0xf, 3);
  for (size_t size = 0; size < packet.size(); ++size) EXPECT_FALSE(parse_name_query(packet.substr(0, size))) << size;
}

}  // namespace
}  // namespace pkgward
