export { startFakeSlack, type FakeSlack } from './fake-slack/server.ts';
export { buttonsOf, pingsOf, textOf } from './fake-slack/message.ts';
export { signedHeaders } from './fake-slack/clicks.ts';
