/** The longest gap between the two presses of a double click, at the usual system settings. */
export const DOUBLE_CLICK_MS = 500;

const SAME_SPOT_PX = 4;

/**
 * The first click on a button may put another control under the pointer, as when a dialog opens or closes.
 * The second half of a double click must not press that one. Returns a function that stops the guard.
 */
export function guardDoubleClicks(): () => void {
  let last: { button: Element; click: MouseEvent } | undefined;
  const onClick = (click: MouseEvent): void => {
    // A click made by the keyboard has no position.
    if (click.detail === 0) return;
    const button = (click.target as Element).closest('button');
    if (last && button !== last.button && isSecondHalf(last.click, click)) {
      click.preventDefault();
      click.stopPropagation();
    } else last = button ? { button, click } : undefined;
  };
  addEventListener('click', onClick, true);
  return () => removeEventListener('click', onClick, true);
}

function isSecondHalf(first: MouseEvent, second: MouseEvent): boolean {
  const distance = Math.hypot(second.pageX - first.pageX, second.pageY - first.pageY);
  return second.timeStamp - first.timeStamp < DOUBLE_CLICK_MS && distance <= SAME_SPOT_PX;
}
