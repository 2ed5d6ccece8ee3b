// The error codes on the pages of the methods that we call, under https://docs.slack.dev/reference/methods:
// chat.postMessage, chat.update, chat.postEphemeral, conversations.history, conversations.replies, auth.test and
// apps.connections.open. No code means one thing on one page and another on the next.

const CODES = {
  throttled: ['ratelimited', 'rate_limited'],
  /** Part of the call may have succeeded. */
  ambiguous: ['internal_error', 'fatal_error'],
  transient: [
    'service_unavailable',
    'request_timeout',
    'team_added_to_org',
    'org_login_required',
    'external_channel_migrating',
    'update_failed',
    'streaming_state_conflict',
    'invalid_cursor',
    'list_record_comment_fetch_failed',
  ],
  /** The message is gone, or can never be edited again. */
  lost: ['message_not_found', 'cant_update_message', 'edit_window_closed', 'block_mismatch', 'thread_not_found'],
  /** The message is there, but takes no replies. */
  noReplies: ['restricted_action_thread_locked', 'restricted_action_non_threadable_channel', 'cannot_reply_to_message'],
  /** A post says the first, and an edit the second. */
  archived: ['is_archived', 'is_inactive'],
  /** The app may not write in this channel. */
  closed: [
    'channel_not_found',
    'not_in_channel',
    'team_not_found',
    'no_permission',
    'access_denied',
    'ekm_access_denied',
    'restricted_action',
    'restricted_action_read_only_channel',
    'restricted_action_thread_only_channel',
    'posting_to_channel_denied',
    'messages_tab_disabled',
    'channel_is_limited_access',
    'method_not_supported_for_channel_type',
  ],
  /** The same words may pass as plain text. */
  payload: [
    'msg_too_long',
    'msg_blocks_too_long',
    'invalid_blocks',
    'invalid_blocks_format',
    'no_text',
    'invalid_metadata_format',
    'invalid_metadata_schema',
    'metadata_too_large',
    'metadata_must_be_sent_from_app',
  ],
  /** The token, the app or the workspace refuses every call. */
  permanent: [
    'not_authed',
    'invalid_auth',
    'token_expired',
    'token_revoked',
    'account_inactive',
    'not_allowed_token_type',
    'missing_scope',
    'missing_args',
    'is_bot',
    'app_access_restricted',
    'accesslimited',
    'two_factor_setup_required',
    'enterprise_is_restricted',
    'forbidden_team',
    'team_access_not_granted',
    'message_limit_exceeded',
    'deprecated_endpoint',
    'method_deprecated',
    'unknown_method',
    'insecure_request',
    'invalid_charset',
    'invalid_post_type',
    'missing_post_type',
  ],
};

/** Every other code, such as those about arguments, links and files, refuses the one `message`. */
export type Meaning = keyof typeof CODES | 'message';

const MEANINGS = new Map(
  Object.entries(CODES).flatMap(([meaning, codes]) => codes.map((code) => [code, meaning as Meaning])),
);

const CURES: [RegExp, string][] = [
  [/^(not_in_channel|no_permission)$/, 'invite the app to the channel'],
  [/^(channel_not_found|team_not_found)$/, 'use the channel ID, and invite the app to the channel'],
  [/^(is_archived|is_inactive)$/, 'unarchive the channel or choose another'],
  [
    /^(restricted_action(_read_only_channel|_thread_only_channel)?|ekm_access_denied)$/,
    'ask an admin to let the app post there, or choose another channel',
  ],
  [
    /^(invalid_auth|not_authed|token_revoked|token_expired|account_inactive|not_allowed_token_type)$/,
    'check the token',
  ],
  [/^missing_scope$/, 'reinstall the app from deploy/slack-app-manifest.yaml'],
  [/^accesslimited$/, "ask an admin to allow this network's address"],
  [/^message_limit_exceeded$/, 'the workspace has reached the limit of its plan'],
];

export function meaningOf(code: string): Meaning {
  return MEANINGS.get(code) ?? 'message';
}

export function cureFor(code: string): string | undefined {
  return CURES.find(([codes]) => codes.test(code))?.[1];
}
