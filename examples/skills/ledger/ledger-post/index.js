import { setTimeout as sleep } from 'node:timers/promises';

export default async function execute(input, { config, signal, callId, idempotencyKey }) {
  const request = {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': encodeURIComponent(idempotencyKey ?? callId) },
    // With the call's id in the ledger, a person can find out what became of it.
    body: JSON.stringify({ ...input, call_id: callId }),
    signal,
  };
  // A lost answer is no refusal. This asks again until the timeout, which stops a workflow for a person to settle.
  for (let first = true; ; first = false) {
    const answer = await post(`${config.base_url}/entries`, request).catch((error) => {
      if (first && error.cause?.code === 'ECONNREFUSED') throw nothingBooked('The ledger is not running.');
    });
    if (answer?.status < 300) return { entry: answer.body.entry };
    if (answer?.status < 500) throw nothingBooked(`The ledger refused: ${answer.body.error}.`, 'INVALID_INPUT');
    await sleep(250, undefined, { signal });
  }
}

async function post(url, request) {
  const response = await fetch(url, request);
  return { status: response.status, body: await response.json() };
}

function nothingBooked(message, code) {
  return Object.assign(new Error(message), { code, effect: 'none' });
}
