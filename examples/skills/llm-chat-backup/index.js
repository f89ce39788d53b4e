export default async function execute({ prompt, system, max_tokens }, { config, signal }) {
  const messages = [...(system ? [{ role: 'system', content: system }] : []), { role: 'user', content: prompt }];
  const response = await fetch(`${config.base_url.replace(/\/$/, '')}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: config.model, messages, max_tokens }),
    signal,
  });
  if (!response.ok) throw providerError(response.status, await response.text());

  const { choices, model = config.model } = await response.json();
  const reply = choices?.[0]?.message?.content;
  if (typeof reply !== 'string') throw new Error('The provider answered without a reply.');
  return { reply, model, truncated: choices[0].finish_reason === 'length' };
}

function providerError(status, body) {
  const error = new Error(`The provider answered ${status}: ${body.slice(0, 300)}`);
  // Asking again can help when the provider is busy or broken, but not when it rejects the request.
  error.retryable = status >= 500 || status === 408 || status === 429;
  // A prompt that is too long is the caller's mistake, and must not open the breaker for everyone.
  if (status === 400 || status === 413 || status === 422) error.code = 'INVALID_INPUT';
  return error;
}
