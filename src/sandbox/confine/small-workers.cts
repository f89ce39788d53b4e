// Preloaded into the guest. From Node 24 on, a Worker maps 512 MB for compiled code, which the memory cap counts
// although it is never touched, and V8 aborts when the mapping is refused.
import threads = require('node:worker_threads');

const CODE_RANGE_MB = 32;

class Worker extends threads.Worker {
  constructor(source: string | URL, options?: threads.WorkerOptions) {
    super(source, { ...options, resourceLimits: { codeRangeSizeMb: CODE_RANGE_MB, ...options?.resourceLimits } });
  }
}

Object.assign(threads, { Worker });
