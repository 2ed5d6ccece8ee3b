import type { FC } from 'hono/jsx';
import type { ClusterStatus, Status } from '../../app/status.ts';
import { groupBy } from '../../lib/multimap.ts';
import { count, shortLine, someOf } from '../../lib/text.ts';
import type { WatchState } from '../../model/watch.ts';
import type { Tone } from '../../views/issue.ts';
import type { Page } from './layout.tsx';
import { Ago, Badge, Card, elementId, Lines, Notice, number } from './parts.tsx';
import type { Visit } from './request.ts';

const NOTES_SHOWN = 50;

const STATE_BADGES: Record<WatchState, [Tone, string]> = {
  live: ['good', 'Live'],
  listing: ['warning', 'Listing'],
  forbidden: ['warning', 'Forbidden'],
  absent: ['neutral', 'Not installed'],
  blind: ['critical', 'Blind'],
};

const Watches: FC<Pick<ClusterStatus, 'watches'>> = ({ watches }) => (
  <table>
    <thead>
      <tr>
        <th>Kind</th>
        <th>State</th>
        <th>Objects</th>
      </tr>
    </thead>
    <tbody>
      {watches.map(({ kind, namespace, state, why, objects }) => (
        <tr>
          <th scope="row">
            {kind} {namespace && <small>in {namespace}</small>}
          </th>
          <td>
            <Badge tone={STATE_BADGES[state][0]}>{STATE_BADGES[state][1]}</Badge>{' '}
            {why && <small>{shortLine(why, 300)}</small>}
          </td>
          <td>{number(objects)}</td>
        </tr>
      ))}
    </tbody>
  </table>
);

const Cluster: FC<{ cluster: ClusterStatus; now: number }> = ({ cluster, now }) => {
  const { name, blind, lastEventAt, watches } = cluster;
  const tone = blind ? 'critical' : 'good';
  return (
    <li id={elementId(name)} class={`row ${tone}`}>
      <div>
        <div class="line">
          <Badge tone={tone}>{blind ? 'Blind' : 'Watched'}</Badge>
          <h3>{shortLine(name, 200)}</h3>
          {lastEventAt && (
            <small>
              last heard from <Ago at={lastEventAt} now={now} />
            </small>
          )}
        </div>
        {blind && <p>{shortLine(blind, 600)}</p>}
        {watches.length > 0 && (
          <details>
            <summary>What is watched</summary>
            <Watches watches={watches.filter(({ state }) => state !== 'absent')} />
          </details>
        )}
      </div>
    </li>
  );
};

const Receivers: FC<{ status: Status }> = ({ status: { failingReceivers, now } }) => (
  <Card title="Failing receivers">
    {failingReceivers.map(({ name, since, error, retryAt }) => (
      <Notice tone="critical">
        <strong>{shortLine(name, 200)}</strong> began to fail <Ago at={since} now={now} />: {shortLine(error, 600)}.{' '}
        {retryAt > now && (
          <>
            The next try is <Ago at={retryAt} now={now} />.
          </>
        )}
      </Notice>
    ))}
  </Card>
);

/** Notes with one cause share a line. */
const NotChecked: FC<{ status: Status }> = ({ status }) => {
  const lines = [...groupBy(status.notChecked, ({ why }) => why)].map(([why, notes]) => {
    const names = notes.map(({ what }) => what);
    return `${someOf(names, 6)}: ${why}`;
  });
  return (
    <Card title="Not checked">
      {lines.length === 0 ? <p>Nothing is left out.</p> : <Lines lines={lines.slice(0, NOTES_SHOWN)} />}
      {lines.length > NOTES_SHOWN && <small>and {count(lines.length - NOTES_SHOWN, 'more cause')}</small>}
    </Card>
  );
};

export function statusPage({ status }: Visit): Page {
  const { problems, clusters, isReloadRefused, failingReceivers, now } = status;
  const worstFirst = clusters.toSorted((a, b) => Number(Boolean(b.blind)) - Number(Boolean(a.blind)));
  const content = (
    <>
      <h1>Status</h1>
      {problems.map((problem) => (
        <Notice tone="critical">{shortLine(problem, 1000)}</Notice>
      ))}
      {problems.length === 0 && failingReceivers.length === 0 && (
        <p class="notice good when-current">
          <strong>Driftbell is working.</strong> It sees every cluster, no part is stuck, and no receiver is failing.
        </p>
      )}
      {isReloadRefused && (
        <Notice tone="warning">The latest reload was refused, so an older configuration runs. The log says why.</Notice>
      )}
      {failingReceivers.length > 0 && <Receivers status={status} />}
      <div id="parts" class="columns even">
        <Card title="Clusters">
          <ol class="card rows">
            {worstFirst.map((cluster) => (
              <Cluster cluster={cluster} now={now} />
            ))}
          </ol>
        </Card>
        <NotChecked status={status} />
      </div>
    </>
  );
  return { title: 'Status', section: 'Status', content };
}
