#include "formats/elements/chunked_sink.hpp"

#include <cstring>
#include <utility>
#include <vector>

#include "kernels/copy.hpp"

namespace nxa {

ChunkedSink::ChunkedSink(ChunkGrid grid, bool compressed)
    : Sink({.chunks = grid.useful_chunk(), .compressed = compressed}), grid_(std::move(grid)) {}

void ChunkedSink::write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) {
  std::optional<Courier> courier;
  int latest_keeper = mail().rank;
  encode_all(box, values, wait_for_turn,
             [&](const Dims& index, std::span<const std::byte> encoded) {
               const int keeper = keeper_of(index);
               if (keeper == mail().rank) return store_chunk(index, encoded);
               if (std::exchange(latest_keeper, keeper) != keeper) {
                 if (courier) courier->send();
                 courier.emplace(mail(), keeper);
               }
               courier.value().add(index, encoded);
             });
  if (courier) courier->send();
}

void ChunkedSink::receive(std::span<std::byte> letter) {
  Courier::open<Dims>(letter, std::bind_front(&ChunkedSink::store_chunk, this));
}

void ChunkedSink::encode_all(const Box& box, const Block& values, const WaitForTurn& wait_for_turn,
                             const Store& store) {
  ChunkBytes& chunk = thread_chunk_bytes();
  if (stores_apart()) {
    grid_.for_each_piece(box, [&](const ChunkPiece& piece) {
      gather(values.part(piece.in_box, piece.within.count), chunk);
      trim(piece.chunk, chunk);
      encode_chunk(chunk);
      store(piece.chunk, chunk.bytes());
    });
    return;
  }

  // The box's encoded chunks wait here end to end, but for the last, which stays in `chunk`.
  thread_local std::vector<std::byte> waiting;
  waiting.clear();
  std::vector<std::size_t> sizes;

  grid_.for_each_piece(box, [&](const ChunkPiece& piece) {
    if (!sizes.empty()) waiting.insert(waiting.end(), chunk.bytes().begin(), chunk.bytes().end());
    gather(values.part(piece.in_box, piece.within.count), chunk);
    trim(piece.chunk, chunk);
    encode_chunk(chunk);
    sizes.push_back(chunk.size());
  });

  wait_for_turn();
  std::span<const std::byte> rest = waiting;
  auto size = sizes.begin();
  grid_.for_each_piece(box, [&](const ChunkPiece& piece) {
    if (size + 1 == sizes.end()) rest = chunk.bytes();
    store(piece.chunk, rest.first(*size));
    rest = rest.subspan(*size++);
  });
}

void ChunkedSink::pad(std::span<std::byte> chunk) const {
  std::memset(chunk.data(), 0, chunk.size());
}

void ChunkedSink::gather(const ConstBlock& values, ChunkBytes& chunk) const {
  const std::span<std::byte> bytes = chunk.next(product(grid_.chunk()) * width_of(values.dtype));
  if (values.shape != grid_.chunk()) pad(bytes);
  copy_block(values, {bytes.data(), values.dtype, values.shape, c_strides(grid_.chunk())});
}

}  // namespace nxa
