# From the repository's root: docker build --file deploy/Dockerfile --tag skillyard:0.1.0 .
FROM node:24.16.0-bookworm-slim AS base

FROM base AS build
WORKDIR /opt/skillyard
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY LICENSE tsconfig.json ./
COPY console console
COPY scripts scripts
COPY src src
RUN npm run build \
 && npm prune --omit=dev --ignore-scripts \
 && rm -r console scripts src tsconfig.json \
 && chmod 755 dist/bin/skillyard.cjs

FROM base
# Python skills need the interpreter and pip. npm comes with Node.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates python3 python3-pip \
 && rm -r /var/lib/apt/lists/* \
 && ln -s /opt/skillyard/dist/bin/skillyard.cjs /usr/local/bin/skillyard \
 && install -d -o 1000 -g 1000 /project \
 && install -d -o 1000 -g 1000 -m 700 /project/.skillyard
COPY --from=build /opt/skillyard /opt/skillyard
# npm and pip keep their caches under HOME, and the root file system may be read-only.
ENV HOME=/tmp
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /project
EXPOSE 3001
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:3001/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["skillyard"]
CMD ["serve", "--host", "0.0.0.0"]
