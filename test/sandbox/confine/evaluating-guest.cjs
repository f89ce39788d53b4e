// Stands in for the guest: evaluates each line from the channel, and answers with the value or the error's code.
const channel = new (require('node:net').Socket)({ fd: 3 });
const answer = (message) => channel.write(`${JSON.stringify(message)}\n`);

require('node:readline')
  .createInterface({ input: channel })
  .on('line', async (line) => {
    try {
      answer({ value: await require('node:vm').runInThisContext(JSON.parse(line))(require) });
    } catch (error) {
      answer({ error: error.code ?? error.message });
    }
  });
answer({ value: 'ready' });
