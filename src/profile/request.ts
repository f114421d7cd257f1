export const MAX_PROFILE_SECONDS = 300;

/** The admin port takes it as JSON, so fields are only ever added. */
export interface ProfileRequest {
  readonly kind: "cpu" | "heap";
  readonly seconds: number;
}
