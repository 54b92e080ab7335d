// For libFuzzer: the token table must number tokens as a plain map does.
#include "counting/token_table.hpp"

#include <cstdlib>
#include <map>

using namespace exactvec::counting;

namespace {

using Numbers = std::map<std::string, std::int32_t>;

std::vector<std::int32_t> plain_encode(std::string_view block, Numbers& numbers) {
  std::vector<std::int32_t> ids;
  std::string token;
  for (const unsigned char byte : std::string(block) + char(kTokenEnd)) {
    if (byte != kTokenEnd && byte != kLineEnd) {
      token += char(byte);
      continue;
    }
    if (!token.empty()) ids.push_back(numbers.emplace(token, numbers.size()).first->second);
    if (byte == kLineEnd) ids.push_back(kBreak);
    token.clear();
  }
  return ids;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  // Now and then, long enough to be cut into pieces and to make the table grow.
  std::string repeated;
  for (int copy = 0; size % 64 == 63 && repeated.size() < 70'000; ++copy) {
    repeated.append(input).append(std::to_string(copy));
  }
  TokenTable table;
  Numbers numbers;
  for (const std::string_view block : {input.substr(size / 2), input, std::string_view(repeated)}) {
    if (table.encode(block, 1) != plain_encode(block, numbers)) std::abort();
  }
  for (const auto& [token, id] : numbers) {
    if (table.token(id) != token) std::abort();
  }
  return 0;
}
