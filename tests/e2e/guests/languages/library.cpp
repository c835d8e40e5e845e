// Exceptions, streams and files. Given an argument, it throws what nothing catches.
#include <cassert>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <mpi.h>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

static int unwound;

struct Witness {
    ~Witness() { unwound++; }
};

template <typename Expected, typename Action> static void expect(Action action) {
    try {
        Witness witness;
        action();
    } catch (const Expected &) {
        return;
    }
    std::abort();
}

int main(int argc, char **argv) {
    if (argc > 1)
        throw std::runtime_error(argv[1]);
    MPI_Init(&argc, &argv);
    int rank, total;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    for (int i = 0; i < 50000; i++)
        expect<int>([] { throw 1; });
    assert(unwound == 50000);
    expect<std::invalid_argument>([] { return std::stoi("none"); });
    expect<std::out_of_range>([] { return std::vector<int>().at(1); });
    expect<std::bad_alloc>([] { static void *volatile kept = operator new(3u << 30); });
    expect<std::system_error>([] { std::thread([] {}).join(); });
    expect<std::ios::failure>([] { std::ifstream("absent").exceptions(std::ios::failbit); });
    expect<long>([] { std::rethrow_exception(std::make_exception_ptr(1L)); });
    std::mutex mutex;
    std::lock_guard<std::mutex> lock(mutex);

    thread_local std::string name = "rank" + std::to_string(rank);
    std::ofstream(name) << rank + 20 << '\n';
    std::filesystem::rename(name, name + ".txt");
    int number = 0;
    std::ifstream(name + ".txt") >> number;
    MPI_Allreduce(&number, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        std::cout << std::fixed << std::setprecision(2) << total / 2.0 << std::endl;
    return MPI_Finalize();
}
