import { expect, onTestFinished, test, vi } from 'vitest';
import { Cancellation } from '../../src/core/cancellation.js';
import { awaitTwins } from '../../src/pipeline/stages/await-twins.js';

test('an identical call waits for one that is under way, even if another was just answered', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const answers = [];
  const handle = awaitTwins({ manifest: { side_effect: true } })(() => new Promise((answer) => answers.push(answer)));
  const send = () =>
    void handle({ mode: 'direct', caller: { id: 'ann' }, inputJson: '{}', cancellation: new Cancellation() });
  const begunAfter = async (ms) => (await vi.advanceTimersByTimeAsync(ms), answers.length);

  send();
  send();
  expect([await begunAfter(20), await begunAfter(10)]).toEqual([1, 2]);

  answers[0]();
  await begunAfter(0);
  send();
  send();
  expect([await begunAfter(0), await begunAfter(30)]).toEqual([2, 4]);

  answers[1]();
  await begunAfter(150);
  send();
  expect([await begunAfter(20), await begunAfter(10)]).toEqual([4, 5]);
});
