import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { t } from '../../../words.js';
import { Remarks } from './controls.js';

export type Patch<Item> = (changes: Partial<Item>) => void;

interface Props<Item> {
  name: string;
  add: string;
  least: number;
  movable?: boolean;
  items: Item[];
  make: () => Item;
  onItems: (items: Item[]) => void;
  draw: (item: Item, patch: Patch<Item>) => ComponentChildren;
}

export function List<Item extends { key: string }>(props: Props<Item>): VNode {
  const { items, onItems } = props;
  const focus = useFocusAfterChange();
  const add = (): void => {
    const item = props.make();
    focus(`[data-key="${item.key}"] :is(input, select, textarea)`);
    onItems([...items, item]);
  };
  return (
    <>
      {items.map((item, at) => {
        const name = `${props.name} ${at + 1}`;
        const mover = (step: number, label: string, sign: string): VNode => (
          // It stays enabled at the end of the list, where a disabled button would drop the keyboard's focus.
          <button
            type="button"
            class="small"
            aria-label={label}
            aria-disabled={!items[at + step]}
            data-step={step}
            onClick={() => {
              if (!items[at + step]) return;
              focus(`[data-key="${item.key}"] > .tools > [data-step="${step}"]`);
              onItems(items.toSpliced(at, 1).toSpliced(at + step, 0, item));
            }}
          >
            {sign}
          </button>
        );
        return (
          <fieldset key={item.key} class="removable" data-key={item.key}>
            <legend>{name}</legend>
            <Remarks place={item.key} />
            {props.draw(item, (changes) => onItems(items.with(at, { ...item, ...changes })))}
            <div class="tools">
              {props.movable && mover(-1, t('Move {name} up', { name }), '↑')}
              {props.movable && mover(1, t('Move {name} down', { name }), '↓')}
              {items.length > props.least && (
                <button
                  type="button"
                  class="small"
                  aria-label={t('Remove {name}', { name })}
                  onClick={() => onItems(items.toSpliced(at, 1))}
                >
                  ✕
                </button>
              )}
            </div>
          </fieldset>
        );
      })}
      <div>
        <button type="button" class="small" onClick={add}>
          {props.add}
        </button>
      </div>
    </>
  );
}

/** Gives a function that focuses what a selector finds after the next drawing. */
export function useFocusAfterChange(): (selector: string) => void {
  const wanted = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    const element = wanted.current ? document.querySelector<HTMLElement>(wanted.current) : null;
    element?.focus();
    element?.scrollIntoView({ block: 'nearest' });
    wanted.current = undefined;
  });
  return (selector) => void (wanted.current = selector);
}
