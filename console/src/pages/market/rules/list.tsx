import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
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
  /** All that `draw` reads besides its item. A row is drawn again only if one of these or its item has changed. */
  reads: unknown[];
}

export function List<Item extends { key: string }>(props: Props<Item>): VNode {
  const { items } = props;
  const focus = useFocusAfterChange();
  // A row that was not drawn again keeps its old handlers, which must act on the list as it is now.
  const latest = useRef(props);
  latest.current = props;
  const change = (edit: (items: Item[]) => Item[]): void => latest.current.onItems(edit(latest.current.items));
  const add = (): void => {
    const item = props.make();
    focus(`[data-key="${item.key}"] :is(input, select, textarea)`);
    change((all) => [...all, item]);
  };
  const removable = items.length > props.least;

  const drawRow = (item: Item, at: number, name: string): VNode => {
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
          change((all) => all.toSpliced(at, 1).toSpliced(at + step, 0, item));
        }}
      >
        {sign}
      </button>
    );
    return (
      <fieldset class="removable" data-key={item.key}>
        <legend>{name}</legend>
        <Remarks place={item.key} />
        {props.draw(item, (changes) => change((all) => all.with(at, { ...item, ...changes })))}
        <div class="tools">
          {props.movable && mover(-1, t('Move {name} up', { name }), '↑')}
          {props.movable && mover(1, t('Move {name} down', { name }), '↓')}
          {removable && <Remove name={name} onClick={() => change((all) => all.toSpliced(at, 1))} />}
        </div>
      </fieldset>
    );
  };
  return (
    <>
      {items.map((item, at) => {
        const name = `${props.name} ${at + 1}`;
        const inputs = [item, name, removable, at === items.length - 1, ...props.reads];
        return <Memoized key={item.key} inputs={inputs} draw={() => drawRow(item, at, name)} />;
      })}
      <div>
        <button type="button" class="small" onClick={add}>
          {props.add}
        </button>
      </div>
    </>
  );
}

export function Remove({ name, onClick }: { name: string; onClick: () => void }): VNode {
  return (
    <button type="button" class="small" aria-label={t('Remove {name}', { name })} onClick={onClick}>
      ✕
    </button>
  );
}

function Memoized({ inputs, draw }: { inputs: unknown[]; draw: () => VNode }): VNode {
  return useMemo(draw, inputs);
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
