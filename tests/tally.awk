# Reads one test program's TAP and its exit `status`, and prints "PASSED FAILED [PROBLEM]".
# A skipped test has failed, and a program that did not end properly is one more failure.

/^1\.\.[0-9]+/ { planned = substr($1, 4) + 0 }
/^not ok( |$)/ { failed++ }
/^ok( |$)/ { if (tolower($0) ~ /# *skip/) skipped++; else passed++ }

END {
    ran = passed + failed + skipped
    if (status == 124)
        problem = "timed out"
    else if (status != 0 && !(status == 1 && failed))
        problem = "exit status " status
    else if (ran == 0)
        problem = "ran nothing"
    else if (ran != planned)
        problem = "planned " (planned + 0) " but ran " ran

    failed += skipped + (problem != "")
    if (skipped && problem == "")
        problem = skipped " skipped"
    print passed + 0, failed, problem
}
