apiVersion: v1
kind: ConfigMap
metadata:
  name: skillyard
data:
  # The variables come from the Secret "skillyard". Restart the pods after an edit.
  skillyard.yaml: |
    cluster:
      database_url: ${DATABASE_URL}
      redis_url: ${REDIS_URL}
      # Skills that take or give files need an S3-compatible store, under "files".
    http:
      # Every name under which callers reach the servers, the ingress's too.
      allowed_hosts: [skillyard]
    limits:
      drain_ms: 30000
