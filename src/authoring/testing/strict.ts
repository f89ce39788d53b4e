import { problemIn } from '../../config/yaml/finding.js';
import { MANIFEST } from '../../core/layout.js';
import type { Problem } from '../../core/problem.js';
import { Shape } from '../../schema/shape.js';
import { touchesBoundary } from './derive/variations.js';
import type { Subject } from './subjects.js';

/** The kinds of example that `--strict` demands and the skill lacks. */
export function missingKinds(subject: Subject): Problem[] {
  const { manifest, examples } = subject;
  const shape = Shape.of(manifest.input_schema);
  const takesInput = shape.names.size > 0;
  const mayFail = takesInput || manifest.network_policy.allowed_hosts.length + manifest.dependencies.length > 0;
  const normal = examples.filter(
    ({ output, output_includes }) => output !== undefined || output_includes !== undefined,
  );
  const boundary = examples.filter((example) => example.boundary ?? touchesBoundary(shape, example.input));
  const apart = boundary.some((one) => normal.length === 0 || normal.some((other) => other !== one));
  const lacks = (kind: string, fix: string): Problem =>
    problemIn(MANIFEST, { message: `No example is a ${kind} case.`, fix }, subject.lineOf(['examples']));
  return [
    normal.length === 0 && lacks('normal', 'Add one that succeeds and states "output" or "output_includes".'),
    takesInput &&
      !apart &&
      lacks(
        'boundary',
        'Beside the normal one, add one with a value at a limit of the schema, zero, or empty text or list; or mark one with "boundary: true".',
      ),
    mayFail &&
      !examples.some(({ error }) => error) &&
      lacks('failure', 'Add one that states "error", such as INVALID_INPUT.'),
  ].filter((problem) => problem !== false);
}
