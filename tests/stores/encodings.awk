# The table `encodings` of the kept stores, as CSV that reads back as it is. Each column is shaped
# for one scheme or encoding. Never change what this prints: stores that were made from it are kept.
BEGIN {
    print "id,constant,runs,packed,stepped,wide,far_apart,huge,alp,plain,word,fsst,bytes"
    split("ash birch cedar elm fir hazel oak pine", trees, " ")
    for (id = 1; id <= 3000; id++) {
        noise = (noise * 75 + 74) % 65537
        tree = trees[1 + noise % 8]
        printf "%d,7,%d,%s,%d,", id, int(id / 200) * 7919 % 1000, (id % 11 ? noise % 1000 : ""),
            noise % 50 * 1000
        printf "%d0000000%05d,%d,", 1 + noise % 97, noise, (noise % 4) ^ 15
        printf "%d0000000000000000000%d,", 1 + noise % 9, id % 10
        printf "%s,", (id % 500 ? noise % 1000 "." 1 + id % 9 : "NaN")
        printf "%d.5e+%d,%s,", 1 + noise % 9, 100 + id % 200, (id % 13 ? tree : "")
        printf "https://example.org/trees/%s/%d,%x\n", tree, id, id
    }
}
