struct pair { twin *a[2]; }; typedef int twin; enum colour { BLUE }; union later { int a; };
