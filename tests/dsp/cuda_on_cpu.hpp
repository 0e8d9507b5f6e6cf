// Just enough of CUDA to run unchanged kernels on a CPU: a thread for each CUDA thread.
#include <atomic>
#include <barrier>
#include <cmath>
#include <thread>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __shared__ static

struct Index { unsigned x; };
static thread_local Index threadIdx, blockIdx;
static std::barrier<>* block_barrier;

inline void __syncthreads() { block_barrier->arrive_and_wait(); }
inline void atomicAdd(float* cell, float value) { std::atomic_ref<float>(*cell) += value; }

// As in CUDA's own launch, `arguments` points to each argument.
template <typename... Types>
void launch(void (*kernel)(Types...), unsigned blocks, unsigned threads, void** arguments) {
    std::barrier<> barrier(threads);
    block_barrier = &barrier;
    std::vector<std::jthread> pool;
    for (unsigned thread = 0; thread < threads; ++thread)
        pool.emplace_back([=] {
            threadIdx.x = thread;
            for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
                [&]<size_t... i>(std::index_sequence<i...>) {
                    kernel(*static_cast<Types*>(arguments[i])...);
                }(std::index_sequence_for<Types...>{});
                __syncthreads();  // blocks take turns with the shared memory
            }
        });
}

#define EXPORT(name) \
    extern "C" void launch_##name(unsigned blocks, unsigned threads, void** arguments) { \
        launch(name, blocks, threads, arguments); \
    }
