/** Structs at work: their values in memory, and the code that uses their fields. */
package ghidraguard.structs;
