export interface ChatUser {
  /** The id that this person has at the other doors. Without it, the caller is `chat:PLATFORM:USER`. */
  user?: string | undefined;
  roles: string[];
  tenant?: string | undefined;
}

/** The keys that every platform has. */
export interface SharedChatSettings {
  /** By the platform's id of each person. */
  users: Record<string, ChatUser>;
  /** For a person whom `users` does not list. Without it, such a person is refused. */
  default_role?: string | undefined;
  /** Stands in for the platform's API, and its origin may get replies. Has no slash at its end. */
  api_base_url?: string | undefined;
  /** Whether text that is no command goes to the model. */
  ask: boolean;
  /** How long an acknowledgement waits for a result that it could carry. */
  quick_ms: number;
  replies: 'private' | 'public';
  /** Where calls from this platform that need approval are posted, with buttons. */
  approval_channel?: string | undefined;
}
