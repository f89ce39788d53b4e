import type { ChatMessage, Outlet } from './message.js';

/** More than any platform takes, so that a huge result is never escaped whole. */
const MAX_CHARS = 160_000;

export function fitsWhole(message: ChatMessage, outlet: Outlet): boolean {
  return message.text.length <= MAX_CHARS && outlet.fits(message);
}

/** Keeps as much of the start as the platform takes, and says that the rest is missing. */
export function cutToFit(message: ChatMessage, outlet: Outlet, callId?: string): ChatMessage {
  if (fitsWhole(message, outlet)) return message;
  const { text } = message;
  const upTo = (length: number): ChatMessage => {
    const kept = text.slice(0, length).replace(/\p{Cs}$/u, '');
    const rest = callId ? ` Call ${callId} has the whole result.` : '';
    return { ...message, text: `${kept}…\n[Cut at the size limit.${rest}]` };
  };
  let [fitting, tooLong] = [0, Math.min(text.length, MAX_CHARS)];
  while (tooLong - fitting > 1) {
    const middle = (fitting + tooLong) >> 1;
    if (outlet.fits(upTo(middle))) fitting = middle;
    else tooLong = middle;
  }
  return upTo(fitting);
}
