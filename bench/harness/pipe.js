/** Sends JSON lines to a process that `Bench.start` gave, and matches replies to them by id. */
export function connectPipe({ child, ended }) {
  const waiting = new Map();
  let partial = '';
  child.stdout.on('data', (text) => {
    const lines = (partial + text).split('\n');
    partial = lines.pop();
    for (const line of lines) {
      const reply = JSON.parse(line);
      waiting.get(reply.id)?.resolve(reply);
      waiting.delete(reply.id);
    }
  });
  void ended.then((error) => waiting.forEach(({ reject }) => reject(error)));

  return (message) => {
    child.stdin.write(`${JSON.stringify(message)}\n`);
    if (message.id === undefined) return undefined;
    return new Promise((resolve, reject) => waiting.set(message.id, { resolve, reject }));
  };
}
