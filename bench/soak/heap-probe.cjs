// Preloaded into the server. Resident memory follows the collector's moods; what a collection leaves shows a small leak.
if (require('node:worker_threads').isMainThread) {
  process.on('SIGUSR2', () => {
    // The second frees what the first one's finalisers let go.
    globalThis.gc();
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    // Compiled code comes and goes for a long while, as functions turn hot or cold.
    const { code_and_metadata_size: code, bytecode_and_metadata_size: bytecode } =
      require('node:v8').getHeapCodeStatistics();
    process.stdout.write(`live ${heapUsed + external - code - bytecode}\n`);
  });
}
