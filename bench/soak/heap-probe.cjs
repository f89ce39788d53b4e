// Preloaded into the server. Resident memory follows the collector's moods; what a collection leaves shows a small leak.
if (require('node:worker_threads').isMainThread) {
  process.on('SIGUSR2', () => {
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    process.stdout.write(`live ${heapUsed + external}\n`);
  });
}
