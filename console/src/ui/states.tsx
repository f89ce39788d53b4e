import type { ComponentChildren, VNode } from 'preact';
import type { Problem } from '../../../src/core/problem.js';
import { ApiError, LostReply } from '../api.js';
import type { Loaded } from '../requests.js';
import { t } from '../words.js';
import { Icon } from './icon.js';

/** Draws what was loaded, or why it is not there. A failed refresh shows above the last answer. */
export function Await<Data>({
  of,
  children,
}: {
  of: Loaded<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  return (
    <>
      <Failure error={of.error} onRetry={of.reload} />
      {of.data === undefined ? !of.error && <Loading /> : children(of.data)}
    </>
  );
}

export function Loading(): VNode {
  return (
    <div class="loading" role="status">
      <span class="spinner" />
      {t('Loading…')}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <Icon name="empty" />
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Failure({ error, onRetry }: { error: Error | undefined; onRetry?: () => void }): VNode | null {
  if (!error) return null;
  return (
    <div class={`notice ${error instanceof LostReply ? 'warn' : 'bad'} spread`} role="alert">
      <span>
        {error instanceof ApiError && error.code && <code>{error.code} </code>}
        {error.message}
      </span>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          {t('Try again')}
        </button>
      )}
    </div>
  );
}

export function Problems({ problems = [] }: { problems?: Problem[] }): VNode {
  return (
    <>
      {problems.map(({ severity, file, line, message, fix }, at) => (
        <p key={at} class={`notice ${severity === 'error' ? 'bad' : 'warn'}`}>
          <code>{line === undefined ? file : `${file}:${line}`}</code> {message} {fix}
        </p>
      ))}
    </>
  );
}
