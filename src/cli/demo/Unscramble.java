// Prints the text at a symbol, with each byte XORed with a key. Arguments: SYMBOL KEY.
import ghidra.app.script.GhidraScript;
import ghidra.program.model.address.Address;

public class Unscramble extends GhidraScript {
    @Override
    protected void run() throws Exception {
        Address start = getSymbols(getScriptArgs()[0], null).get(0).getAddress();
        int key = Integer.decode(getScriptArgs()[1]);
        StringBuilder text = new StringBuilder();
        for (Address at = start; getByte(at) != 0; at = at.next()) {
            text.append((char) (getByte(at) ^ key));
        }
        println("The password is \"" + text + "\"");
    }
}
