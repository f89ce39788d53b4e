import type { VNode } from 'preact';
import type { Json } from '../../../../src/core/json.js';
import { path } from '../../api.js';
import { cliLine, curlLine } from '../../command-lines.js';
import { useGet } from '../../requests.js';
import { Code } from '../../ui/code.js';
import { Card } from '../../ui/layout.js';
import { Failure } from '../../ui/states.js';
import { useViewer } from '../../viewer.js';
import { t } from '../../words.js';

/** `input` is an error while there is no whole input to show. */
export function TerminalLines({ id, reference, input }: { id: string; reference: string; input: Json | Error }): VNode {
  const { admin, anonymous } = useViewer();
  // The command line acts as the operator, on the server's machine, so nobody but an admin has a use for it.
  const catalog = useGet<{ dir?: string }>(admin ? path`v1/catalog?id=${id}` : undefined);
  return (
    <Card title={t('The same call from a terminal')}>
      {input instanceof Error ? (
        <p class="muted">{t('It shows here once the input is whole and valid.')}</p>
      ) : (
        <>
          {!anonymous && <small>{t('From any machine, with your token in the variable SKILLYARD_TOKEN:')}</small>}
          <Code label="curl" text={curlLine(document.baseURI, reference, input, !anonymous)} />
          <Failure error={catalog.error} onRetry={catalog.reload} />
          {catalog.data?.dir && (
            <>
              <small>
                {t("As the operator, on the server's machine, in the folder where Skillyard is installed:")}
              </small>
              <Code label="CLI" text={cliLine(catalog.data.dir, reference, input)} />
            </>
          )}
        </>
      )}
    </Card>
  );
}
