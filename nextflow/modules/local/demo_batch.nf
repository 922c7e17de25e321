process DEMO_BATCH {
    label 'process_single'

    output:
    path 'demo', emit: folder

    script:
    """
    cosift demo-batch -o demo
    """
}
