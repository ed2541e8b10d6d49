// This process's place in a job that mpirun or srun has started, and how such a job ends.
#pragma once

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>

#include "maniera/backend/ranks.hpp"
#include "maniera/core/text.hpp"
#if defined(MANIERA_MPI)
#include "maniera/backend/mpi.hpp"
#endif

namespace cli::job {

using maniera::Ranks;

/// MPI is never started outside a launcher, so it costs a plain run nothing.
inline bool is_launched() {
  if (std::getenv("MANIERA_ALONE") != nullptr) return false;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

#if defined(MANIERA_MPI)

inline std::unique_ptr<maniera::MpiRanks> world;

/// For the commands that ranks can share. From here on, only the first rank is heard.
inline void start() {
  if (!is_launched()) return;
  world = std::make_unique<maniera::MpiRanks>([] {
    std::clog << maniera::concat("maniera: rank ", world->rank(),
                                 " was told to stop and waits for the others; if one has died, run the "
                                 "command again with --resume\n")
              << std::flush;
  });
  maniera::require(
      world->size() > 1 || std::getenv("PMIX_RANK") != nullptr,
      "several tasks were started that this MPI does not connect; use its mpirun or srun --mpi=pmix, or set "
      "MANIERA_ALONE=1 if each is a run of its own");
  if (world->is_first()) return;
  std::cout.setstate(std::ios::failbit);
  std::cerr.setstate(std::ios::failbit);
}

inline Ranks& ranks() { return world ? *world : Ranks::alone(); }
inline int local_rank() { return world ? world->local_rank() : 0; }
inline int local_size() { return world ? world->local_size() : 1; }

/// What all ranks suffer is told once. What only some do is told by them, and stops the others.
inline int end(int status, std::string_view problem = {}) {
  const bool stranded = world && status != 0 && !world->all_fail();
  if (stranded) std::cerr.clear();
  if (!problem.empty())
    std::cerr << maniera::concat("maniera: ", stranded ? maniera::concat("rank ", world->rank(), ": ") : "",
                                 maniera::printable(problem), '\n');
  if (stranded) maniera::MpiRanks::abort(status);
  if (world) maniera::MpiRanks::finish();
  return status;
}

#else

inline void start() {
  maniera::require(
      !is_launched(),
      "this build has no MPI, so each rank would repeat the work; install Open MPI and build again");
}

inline Ranks& ranks() { return Ranks::alone(); }
inline int local_rank() { return 0; }
inline int local_size() { return 1; }

inline int end(int status, std::string_view problem = {}) {
  if (!problem.empty()) std::cerr << "maniera: " << maniera::printable(problem) << '\n';
  return status;
}

#endif

}  // namespace cli::job
