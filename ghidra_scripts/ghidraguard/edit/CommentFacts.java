package ghidraguard.edit;

import com.google.gson.JsonElement;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Listing;
import ghidraguard.compat.Compat;
import ghidraguard.read.Listings;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** The comments at an address. */
record CommentFacts(Listing listing, Address address) implements Facts.Writable {
  @Override
  public Map<String, JsonElement> read() {
    Map<String, JsonElement> facts = new TreeMap<>();
    Listings.COMMENT_SLOTS.forEach(
        slot -> Facts.put(facts, field(slot), Compat.comment(listing, address, slot)));
    return facts;
  }

  @Override
  public void write(Map<String, JsonElement> wanted) {
    Listings.COMMENT_SLOTS.forEach(
        slot -> Compat.setComment(listing, address, slot, Facts.text(wanted, field(slot))));
  }

  private static String field(String slot) {
    return slot.toLowerCase(Locale.ROOT);
  }
}
