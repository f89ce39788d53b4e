export interface ChatSettings {
  chat?: object | undefined;
}
