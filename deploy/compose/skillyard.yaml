cluster:
  database_url: ${DATABASE_URL}
  redis_url: ${REDIS_URL}
  # Skills that take or give files need an S3-compatible store, under "files".
