import { rmSync } from 'node:fs';
import { initPostgres, launchPostgres } from './postgres-server.js';
import { startS3 } from './s3.js';

/** One initdb, one Postgres and one S3 store for the whole run. Tests share the bucket, each under a prefix of its own. */
export default async function setup(project) {
  const [template, s3] = await Promise.all([initPostgres(), startS3()]);
  const postgres = await launchPostgres({ template });
  project.provide('postgres', { template, url: postgres.url });
  project.provide('bucket', s3.files);
  return async () => {
    await Promise.all([postgres.remove(), s3.stop()]);
    rmSync(template, { recursive: true, force: true });
  };
}
