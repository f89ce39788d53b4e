import { Worker } from 'bullmq';

const connection = { host: '127.0.0.1', port: Number(process.argv[2]) };
const worker = new Worker('bare', async ({ data }) => data, { connection });
process.once('SIGTERM', () => void worker.close(true));
