// Sets the exit status. Unlike an error in the workflow, which aborts, it lets the results finish being copied.
process FAIL_BATCH {
    executor 'local'
    errorStrategy 'finish'

    input:
    val message

    exec:
    error(message)
}
