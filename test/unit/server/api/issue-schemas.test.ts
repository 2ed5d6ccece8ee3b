import { expect, test } from 'vitest';
import { Issue } from '../../../../src/server/api/issue-schemas.ts';
import { issueJson } from '../../../../src/views/json.ts';
import { NOW, sampleIssue } from '../../../support/channel-samples.ts';

test.for(['last-applied', 'managedFields', 'git'] as const)('the API describes evidence whose basis is %s', (basis) => {
  const fields = [{ path: '/spec/replicas', label: 'replicas', change: 'set' as const, from: 1, to: 5 }];
  const resource = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web', basis, fields };
  const evidence = { resources: [resource], total: 1, gitMoved: false };
  const issue = sampleIssue({ description: { ...sampleIssue().description, evidence } });
  expect(Issue.shape.evidence.parse(issueJson(issue, NOW).evidence)).toMatchObject({ resources: [{ basis }] });
});
