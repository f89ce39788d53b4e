import { type ComponentChildren, Fragment, type VNode } from 'preact';
import { age, moment } from '../format.js';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

interface Titled {
  title: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Heading({ title, actions, children, back }: Titled & { back?: [string, string] }): VNode {
  return (
    <div class="heading">
      <div>
        {back && (
          <a class="back" href={back[1]}>
            ← {back[0]}
          </a>
        )}
        <h1>{title}</h1>
        {children && <p>{children}</p>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

export function Card({ title, actions, children }: Partial<Titled>): VNode {
  return (
    <section class="card">
      {title && (
        <div class="spread">
          <h2>{title}</h2>
          {actions && <div class="row">{actions}</div>}
        </div>
      )}
      {children}
    </section>
  );
}

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Leaves out a fact that has no value. */
export function Facts({ facts }: { facts: [string, ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

export function Figure({
  name,
  value,
  note,
  tone,
}: {
  name: string;
  value: string;
  note?: string;
  tone?: Tone;
}): VNode {
  return (
    <div class="card figure">
      <span>{name}</span>
      <strong class={tone}>{value}</strong>
      {note && <small>{note}</small>}
    </div>
  );
}

export function Names({ names, none }: { names: readonly string[]; none: string }): VNode {
  if (names.length === 0) return <span class="muted">{none}</span>;
  return (
    <span class="row tight">
      {names.map((name) => (
        <code key={name} class="chip">
          {name}
        </code>
      ))}
    </span>
  );
}

export function When({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={moment(at)}>
      {age(at)}
    </time>
  );
}

export function Tabs({ tabs }: { tabs: { title: string; href: string; current: boolean }[] }): VNode {
  return (
    <nav class="tabs">
      {tabs.map(({ title, href, current }) => (
        <a key={href} href={href} aria-current={current ? 'page' : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}
