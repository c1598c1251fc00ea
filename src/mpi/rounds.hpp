// An exchange in place. It goes in rounds, each of which moves about the same fraction of what every pair of ranks has
// to exchange. So a rank's memory fills at the rate at which it empties, whatever the shares, and arrivals can take the
// places that departures have left.
#pragma once

#include "blocks/block.hpp"
#include "mpi/exchange.hpp"

namespace cornerturn::mpi {

class Rounds : public Exchange {
 public:
  // The departures of a round lie side by side in one tray, and its arrivals in another. Two rounds are under way.
  static constexpr int64_t trays = 4;
  static constexpr int64_t parcel_alignment = 16;

 protected:
  explicit Rounds(const Setting& setting);

  // Trays get this size, or less if this rank's whole share fits.
  void reserve_trays(int64_t tray_bytes);
  // Each round's arrivals are stored after the next round's departures have been packed.
  void run_rounds(int64_t count);

  // A parcel is what this rank sends to (Side::src) or receives from a peer in one round. The peer may be this rank.
  [[nodiscard]] virtual int64_t parcel_bytes(blocks::Side side, int peer, int64_t round) const = 0;
  virtual void pack(int peer, int64_t round, std::byte* parcel) = 0;
  virtual void store(int peer, int64_t round, const std::byte* parcel) = 0;

  [[nodiscard]] const Setting& setting() const { return setting_; }

 private:
  template <class Visit>
  void for_each_parcel(blocks::Side side, int64_t round, const Visit& visit) const;
  void start(int64_t round);
  void finish(int64_t round);

  const Setting& setting_;
  Messages messages_[2];
  int64_t tray_bytes_ = 0;
};

// The largest parcels with which each round can have one for each of so many peers.
int64_t max_parcel_bytes(int64_t max_buffer_bytes, int peers);

}  // namespace cornerturn::mpi
