#include "tools/detonate/marks.h"

#include <openssl/rand.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <deque>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kMarkLength = 36;
// Short enough for a secret that is cut into DNS labels, and too long to turn up by chance.
constexpr size_t kPieceLength = 12;
constexpr int kDeepestEncoding = 3;
constexpr size_t kMostDecodedBytes = size_t{64} << 20;
constexpr size_t kMostStreams = 4096;

struct Alphabet {
  std::string_view digits;
  std::string_view other_spelling;
  int bits;
  size_t group;  // the fewest digits that encode a whole number of bytes
};

constexpr std::array<Alphabet, 3> kAlphabets = {{
    {"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
     "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", 6, 4},
    {"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "abcdefghijklmnopqrstuvwxyz234567", 5, 8},
    {"0123456789abcdef", "0123456789ABCDEF", 4, 2},
}};

std::string packed_bits(std::string_view values, int bits) {
  std::string bytes;
  uint32_t held = 0;
  int count = 0;
  for (const char value : values) {
    held = held << bits | static_cast<unsigned char>(value);
    count += bits;
    if (count < 8) continue;
    count -= 8;
    bytes.push_back(static_cast<char>(held >> count));
  }
  return bytes;
}

// Decodes every long run of the alphabet's digits at each alignment, since the encoded data may start anywhere in it.
std::string decoded_runs(std::string_view text, const Alphabet& alphabet) {
  std::array<int, 256> value_of{};
  value_of.fill(-1);
  for (const std::string_view digits : {alphabet.digits, alphabet.other_spelling}) {
    for (size_t index = 0; index < digits.size(); ++index)
      value_of[static_cast<unsigned char>(digits[index])] = static_cast<int>(index);
  }
  std::string decoded;
  std::string run;
  const auto end_run = [&] {
    for (size_t skipped = 0; skipped < alphabet.group && run.size() * alphabet.bits >= kPieceLength * 8; ++skipped)
      decoded.append(packed_bits(std::string_view(run).substr(skipped), alphabet.bits)).push_back('\0');
    run.clear();
  };
  for (const char letter : text) {
    if (const int value = value_of[static_cast<unsigned char>(letter)]; value >= 0) {
      run.push_back(static_cast<char>(value));
    } else if (letter != '\n' && letter != '\r' && letter != '.') {
      end_run();
    }
  }
  end_run();
  return decoded;
}

// Keeps the partial output of a truncated or corrupt stream.
void append_inflated(std::string_view bytes, int window_bits, size_t most, std::string& result) {
  z_stream stream{};
  if (inflateInit2(&stream, window_bits) != Z_OK) return;
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ended(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::array<char, 16384> piece;
  for (int status = Z_OK; status == Z_OK && result.size() < most;) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    result.append(piece.data(), piece.size() - stream.avail_out);
  }
}

std::string inflated_streams(std::string_view bytes, size_t most) {
  constexpr int kWithHeader = MAX_WBITS + 32;
  constexpr size_t kZipHeader = 30;
  std::string result;
  append_inflated(bytes, -MAX_WBITS, most, result);
  size_t streams = 0;
  for (size_t at = 0; at < bytes.size() && streams < kMostStreams; ++at) {
    const std::string_view rest = bytes.substr(at);
    const auto number = [&](size_t place) { return size_t{static_cast<unsigned char>(rest[place])}; };
    if (rest.starts_with("\x1f\x8b\x08") || (rest.size() > 2 && rest[0] == 'x' && (0x7800 + number(1)) % 31 == 0)) {
      append_inflated(rest, kWithHeader, most, result);
      ++streams;
    } else if (rest.size() > kZipHeader && rest.starts_with("PK\x03\x04")) {
      const size_t data = kZipHeader + number(26) + number(28) + (number(27) + number(29)) * 256;
      append_inflated(rest.substr(std::min(data, rest.size())), -MAX_WBITS, most, result);
      ++streams;
    }
  }
  return result;
}

std::string rot13(std::string_view text) {
  std::string turned(text);
  for (char& letter : turned) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>('a' + (letter - 'a' + 13) % 26);
  }
  return turned;
}

}  // namespace

std::string Marks::make(const std::string& decoy) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789";
  std::array<unsigned char, kMarkLength> chance{};
  if (RAND_bytes(chance.data(), chance.size()) != 1) throw Error("cannot get random bytes for a decoy");
  std::string mark;
  for (const unsigned char byte : chance) mark.push_back(kLetters[byte % kLetters.size()]);
  add(decoy, mark);
  return mark;
}

void Marks::add(const std::string& decoy, std::string_view mark) {
  for (const std::string& form : {std::string(mark), std::string(mark.rbegin(), mark.rend()), rot13(mark)}) {
    for (size_t at = 0; at + kPieceLength <= form.size(); ++at) decoys_[form.substr(at, kPieceLength)] = decoy;
  }
}

std::set<std::string> Marks::found_in(std::string_view bytes) const {
  std::set<std::string> found;
  // Breadth first, so that a decompression bomb in one layer does not exhaust the byte budget of the others.
  std::deque<std::pair<std::string, int>> pending = {{std::string(bytes), 0}};
  for (size_t left = kMostDecodedBytes; !pending.empty(); pending.pop_front()) {
    const std::string& text = pending.front().first;
    const int depth = pending.front().second;
    std::string run;
    for (const char letter : lowercase(text)) {
      if (letter == '.') continue;
      if (std::isalnum(static_cast<unsigned char>(letter)) == 0) {
        run.clear();
        continue;
      }
      run.push_back(letter);
      if (run.size() < kPieceLength) continue;
      if (const auto known = decoys_.find(run); known != decoys_.end()) found.insert(known->second);
      run.erase(0, 1);
    }
    const auto follow = [&](std::string decoded) {
      decoded.resize(std::min(decoded.size(), left / 2));
      left -= decoded.size();
      if (decoded.size() >= kPieceLength) pending.emplace_back(std::move(decoded), depth + 1);
    };
    if (depth == kDeepestEncoding || left < kPieceLength * 2) continue;
    follow(inflated_streams(text, left / 2));
    if (std::string plain = percent_decoded(text); plain != text) follow(std::move(plain));
    for (const Alphabet& alphabet : kAlphabets) follow(decoded_runs(text, alphabet));
  }
  return found;
}

}  // namespace pkgward
