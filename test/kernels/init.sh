# The first process of the emulated machine. Its arguments go to vitest.
export PATH=/usr/bin:/usr/sbin HOME=/root NO_COLOR=1 CI=1
busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t devtmpfs devtmpfs /dev
busybox ip link set lo up
echo '127.0.0.1 localhost' > /etc/hosts
echo "Booted Linux $(uname -rm), with Node $(node -v)"

mkdir /tmp/probe
echo '{}' > /tmp/probe/skillyard.yaml
(cd /tmp/probe && node /skillyard/dist/bin/skillyard.cjs doctor) &&
  cd /skillyard &&
  node node_modules/vitest/vitest.mjs run --reporter=verbose --maxWorkers=1 --testTimeout=600000 --hookTimeout=600000 "$@"
echo "Finished with status $?"
busybox poweroff -f
