export { startFakeSlack, type FakeSlack, type Fault } from './fake-slack/server.ts';
export { buttonsOf, pingsOf, textOf, type SlackMessage } from './fake-slack/message.ts';
export { signedHeaders } from './fake-slack/clicks.ts';
