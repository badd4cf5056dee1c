// The places where a report that `breedhouse up` serves offers an edit. Opened from disk, nothing is offered.

export const OFFERS = new Map();

/** What `editing/` has for such a place: an element, or null. */
export function offer(place, facts) {
  return OFFERS.get(place)?.(facts) ?? null;
}
